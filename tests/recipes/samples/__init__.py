"""One small package for each system, named after it. test_conformance.py says what a sample holds."""
