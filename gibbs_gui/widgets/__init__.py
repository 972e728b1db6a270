"""Small widgets that know nothing of sampling."""
