"""What spans the apps, each as plain calls in order, with its pages and endpoints."""
