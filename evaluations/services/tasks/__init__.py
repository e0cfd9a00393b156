"""Getting tasks in and out: importing, mining, recipes, versions and exporting."""
