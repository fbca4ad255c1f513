<?php

namespace App\Http\Controllers;

use App\Models\Article;
use Illuminate\Contracts\View\View;
use Illuminate\Http\Request;

/** A page with three queries of its own, beside those of the session. */
class ArticleController
{
    public function __invoke(Request $request, int $id): View
    {
        return view('article', [
            'article' => Article::findOrFail($id),
            'latest' => Article::orderByDesc('id')->limit(5)->get(),
            'count' => Article::count(),
            'visits' => $request->session()->increment('visits'),
        ]);
    }
}
