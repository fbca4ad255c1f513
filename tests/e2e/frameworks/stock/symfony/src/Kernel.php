<?php

namespace App;

use Symfony\Bundle\FrameworkBundle\Kernel\MicroKernelTrait;
use Symfony\Component\HttpKernel;

class Kernel extends HttpKernel\Kernel
{
    use MicroKernelTrait;
}
