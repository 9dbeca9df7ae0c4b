"""What GDAL does not do for a GeoPackage: change it in one transaction, and keep its schema."""
