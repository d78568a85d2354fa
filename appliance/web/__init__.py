"""The web page. Like the console, it only translates to operations."""
