services:
    App\:
        resource: ../src/
        autowire: true
        autoconfigure: true
