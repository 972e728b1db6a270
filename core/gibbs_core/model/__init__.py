"""What every kind of model file is read into."""
