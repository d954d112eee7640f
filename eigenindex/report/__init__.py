"""Tables in; HTML, charts and workbooks out."""
