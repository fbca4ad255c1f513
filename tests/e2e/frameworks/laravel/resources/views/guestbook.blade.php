<!doctype html>
<html lang="en">
<meta charset="utf-8">
<title>{{ config('app.name') }}</title>
<p id="visits">Visit {{ $visits }}</p>
@if (session('status'))
    <p id="status">{{ session('status') }}</p>
@endif
@foreach ($errors->all() as $error)
    <p class="error">{{ $error }}</p>
@endforeach
@foreach ($entries as $entry)
    <blockquote>{{ $entry['message'] }}</blockquote>
    @isset($entry['photo'])
        <img src="{{ asset('storage/' . $entry['photo']) }}" alt="">
    @endisset
@endforeach
<form method="post" action="{{ route('sign') }}" enctype="multipart/form-data">
    @csrf
    <input name="message" value="{{ old('message') }}">
    <input name="photo" type="file">
    <button>Sign</button>
</form>
</html>
