"""The checks of `taktsight doctor`. None of them changes anything."""
