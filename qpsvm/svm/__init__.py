"""The SVM models. Each builds a dual, and reads the answer back in its own terms."""
