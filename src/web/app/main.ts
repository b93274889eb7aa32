document.title = "simhealth";
