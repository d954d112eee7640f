"""The layouts of tables that several sections share."""
