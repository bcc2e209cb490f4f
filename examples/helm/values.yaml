user: web
password: change-me
