"""Tables, figures and findings of the class disparity study."""
