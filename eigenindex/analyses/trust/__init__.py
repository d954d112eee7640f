"""How much a ranking depends on the sample, the method and single indicators."""
