// The toolkit has a type of this name too.
struct float3 { int bytes; };
int bytes_for(int count) { return count * float3{4}.bytes; }
