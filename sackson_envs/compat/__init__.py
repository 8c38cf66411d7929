"""All that exists because of stored data from earlier releases. Only loaders call it."""
