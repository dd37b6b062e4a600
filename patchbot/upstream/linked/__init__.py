"""History for releases that are archives: finding their repository, and telling its paths from theirs."""
