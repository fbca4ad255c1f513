<?php

header('Link: </style.css>; rel=preload; as=style');
headers_send(103);
setcookie('first', '1');
setcookie('second', '2');
?>
<!doctype html>
<title>A page</title>
<link rel="icon" href="data:,">
<link rel="stylesheet" href="/style.css">
<img src="/square.svg" alt="A square">
<script src="/visit.js"></script>
