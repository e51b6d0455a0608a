"""The compiled engine: a kernel becomes native code, with each enabled check inlined.

Making code:  `variant` says what to specialise for, `analysis` finds what can be left out, `codegen` writes
              LLVM text, and each probe in `checks` adds its own. `emit` joins those, `jit` compiles the text,
              and `versions` caches the result with its `layout`. `code` decides when to optimise, which
              for a large kernel is done in the `background`, and `linking` loads the code.
Running it:   `engine` drives an `execution`, which has a table of `objects`, a `race_shadow` and `workers`.
              The code calls the C library in `runtime`, and `results` reads what that recorded.
              `printing` turns the calls of printf into text.
Debugging:    `stepping` runs the same code, with one more probe, a little at a time.
"""
