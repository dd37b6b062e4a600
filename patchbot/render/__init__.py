"""A report for each kind of reader. Each form is its own module, so that none pays for another's imports."""
