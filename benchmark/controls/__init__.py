"""One module for each subject. Every `Control` at the top level of one is in the suite."""
