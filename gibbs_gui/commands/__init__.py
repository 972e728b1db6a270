"""The menus, the toolbar and the keys."""
