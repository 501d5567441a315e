// Open the page as it was left, or as its address says.

if (remembered("theme")) document.documentElement.dataset.theme = remembered("theme");
migrateMemory();
applyCorrections();
arrive(history.state);
focusView(false);
prepareSearch(chat.messages);
