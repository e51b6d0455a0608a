"""The compiled engine: a kernel becomes native code, with each enabled check inlined."""
