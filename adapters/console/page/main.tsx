document.title = "Luff";
