"""`kb setup`: connect other programs to the store by editing their configuration files."""
