<?php

// Numbered pieces, so that a lost, repeated or misplaced one shows.

for ($piece = 0; $piece < $_GET['pieces']; $piece++) {
    echo str_pad((string) $piece, (int) $_GET['size'], '.');
}
