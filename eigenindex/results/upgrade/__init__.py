"""Reading what earlier versions stored. No other package knows an earlier format."""
