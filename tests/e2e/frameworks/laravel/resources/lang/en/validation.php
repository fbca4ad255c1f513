<?php

return [
    'image' => 'Choose a picture as the :attribute.',
    'max' => ['string' => 'Keep the :attribute within :max characters.'],
    'required' => 'Write a :attribute.',
];
