"""`solve` against LIBSVM, oneDAL and PIQP on public data. The README's figures come from here."""
