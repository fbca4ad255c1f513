<!doctype html>
<html lang="en">
<meta charset="utf-8">
<title>{{ $article->title }}</title>
<p>{{ $article->body }}</p>
<p>Visit {{ $visits }}. The latest of {{ $count }} articles:</p>
@foreach ($latest as $other)
    <a href="{{ route('article', $other) }}">{{ $other->title }}</a>
@endforeach
<form method="post" action="{{ route('sign') }}">
    @csrf
    <input name="message">
    <button>Comment</button>
</form>
</html>
