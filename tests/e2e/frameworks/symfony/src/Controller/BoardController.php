<?php

namespace App\Controller;

use Symfony\Bundle\FrameworkBundle\Controller\AbstractController;
use Symfony\Component\HttpFoundation\Request;
use Symfony\Component\HttpFoundation\Response;

/** Each visitor's notices live in their session, so any mix-up of visitors shows on the page. */
class BoardController extends AbstractController
{
    public function show(Request $request): Response
    {
        return $this->render('board.html.twig', ['notices' => $request->getSession()->get('notices', [])]);
    }

    public function pin(Request $request): Response
    {
        if (!$this->isCsrfTokenValid('pin', $request->request->get('_token'))) {
            return new Response('Wrong token', Response::HTTP_FORBIDDEN);
        }
        $session = $request->getSession();
        $session->set('notices', [...$session->get('notices', []), $request->request->get('notice')]);

        return $this->redirectToRoute('board');
    }

    public function greet(Request $request, string $name): Response
    {
        return $this->json(['greeting' => $request->query->get('word', 'Hello') . ", $name"]);
    }
}
