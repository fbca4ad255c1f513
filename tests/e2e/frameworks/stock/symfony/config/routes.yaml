controllers:
    type: attribute
    resource: { path: ../src/Controller/, namespace: App\Controller }
