"""Spec and dialect in, SQL out. Nothing here touches a connection, so the API and the exports share it all."""
