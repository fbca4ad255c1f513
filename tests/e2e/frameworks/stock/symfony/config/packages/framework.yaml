framework:
    secret: '%env(APP_SECRET)%'
    csrf_protection: true
    session:
        handler_id: '%env(DATABASE_URL)%'

twig:
    globals:
        title: '%env(APP_TITLE)%'
