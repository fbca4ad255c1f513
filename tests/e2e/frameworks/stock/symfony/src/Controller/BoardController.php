<?php

namespace App\Controller;

use Symfony\Bundle\FrameworkBundle\Controller\AbstractController;
use Symfony\Component\HttpFoundation\Request;
use Symfony\Component\HttpFoundation\Response;
use Symfony\Component\Routing\Attribute\Route;

/** Each visitor's notices live in their session, so any mix-up of visitors shows on the page. */
class BoardController extends AbstractController
{
    #[Route('/', 'board', methods: 'GET')]
    public function show(Request $request): Response
    {
        $session = $request->getSession();
        $session->set('visits', $session->get('visits', 0) + 1);

        return $this->render('board.html.twig', $session->all() + ['notices' => []]);
    }

    #[Route('/entries', 'pin', methods: 'POST')]
    public function pin(Request $request): Response
    {
        if (!$this->isCsrfTokenValid('pin', $request->request->get('_token'))) {
            return new Response('Wrong token', Response::HTTP_FORBIDDEN);
        }
        $session = $request->getSession();
        $session->set('notices', [...$session->get('notices', []), $request->request->get('message')]);

        return $this->redirectToRoute('board');
    }

    #[Route('/api/greetings/{name}')]
    public function greet(Request $request, string $name): Response
    {
        return $this->json(['greeting' => $request->query->get('word', 'Hello') . ", $name"]);
    }

    #[Route('/broken')]
    public function fail(): never
    {
        throw new \LogicException('Broken on purpose');
    }
}
