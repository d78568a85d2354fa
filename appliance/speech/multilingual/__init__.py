"""How the model that many languages share reads each of them."""
