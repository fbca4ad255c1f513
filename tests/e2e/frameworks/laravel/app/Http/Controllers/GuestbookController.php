<?php

namespace App\Http\Controllers;

use Illuminate\Contracts\View\View;
use Illuminate\Http\RedirectResponse;
use Illuminate\Http\Request;

/** Each visitor's entries live in their session, so any mix-up of visitors shows on the page. */
class GuestbookController
{
    public function show(Request $request): View
    {
        return view('guestbook', [
            'visits' => $request->session()->increment('visits'),
            'entries' => $request->session()->get('entries', []),
        ]);
    }

    public function sign(Request $request): RedirectResponse
    {
        $request->validate(['message' => 'required|max:200', 'photo' => 'nullable|image']);
        $request->session()->push('entries', [
            'message' => $request->input('message'),
            'photo' => $request->file('photo')?->store('photos', 'public'),
        ]);

        return redirect()->route('guestbook')->with('status', 'Thank you for signing.');
    }
}
