"""One module for each format. Its `render` turns a document, an answer or some rows into bytes."""
