"""GNU patch, modelled on releases in memory."""
