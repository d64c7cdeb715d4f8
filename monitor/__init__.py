"""The live web page, an ordinary subscriber of the service."""
