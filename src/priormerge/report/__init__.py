"""The toolkit that views use: a document, and its layout as text, JSON, figures or a page."""
