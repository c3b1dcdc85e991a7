def reference(a, b, **_):
    return {"c": a.astype("float64") @ b}
