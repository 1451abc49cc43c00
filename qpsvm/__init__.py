"""The SVM quadratic programme, with a proof for every answer."""
