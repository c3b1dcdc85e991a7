// The few operations on matrices that all of BLAS's covered calls come down to.
#pragma once
#include <hip/library_types.h>

#include "calls.h"

namespace ke_cpu {

// Steps count elements. With `is_listed`, `data` is a device array of a pointer for each batch.
struct Matrix {
  const void* data;
  Element element;
  long rows, columns, row_step, column_step, batch_step, is_listed;

  Matrix transposed() const { return {data, element, columns, rows, column_step, row_step, batch_step, is_listed}; }
};

// It is read from `on_device` when the operation runs, unless that is null.
struct Factor {
  double value;
  const void* on_device;
  Element element;
};

enum class Formula : long {
  product,  // d = activation(alpha a b + beta c + bias)
  sum,      // d = alpha a + beta c
  swap,     // of a and d
  // Of the vector a, into d's one element. Indices count from 1.
  sum_of_sizes, norm, index_of_largest, index_of_smallest
};

// The GELUs use tanh. `auxiliary` gets the input of gelu, and gives that of gelu_gradient.
enum class Activation : long { none, relu, gelu, gelu_gradient };

struct Operation {
  Formula formula;
  Matrix a, b, c, d;
  Factor alpha, beta;
  long batches = 1;
  Activation activation;
  Matrix bias, auxiliary;
};

hipError_t issue_operation(const char* name, const Operation& operation, hipStream_t stream);

// Unknown for a type that is not covered.
Element element_of(hipDataType type);

}  // namespace ke_cpu
