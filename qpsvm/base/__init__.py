"""Array types, errors, input checks, text and atomic storage."""
