"""What watches the engines that run on a Warp device: MuJoCo Warp and Newton."""
