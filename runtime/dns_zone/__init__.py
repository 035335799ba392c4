"""Takes a zone over HTTP and writes it where CoreDNS serves it from."""
