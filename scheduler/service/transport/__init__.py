"""The gRPC and HTTP ports, and who may call them."""
