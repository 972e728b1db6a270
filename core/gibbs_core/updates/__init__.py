"""The moves that a sweep is made of, one to a file. `schemes` lists them."""
